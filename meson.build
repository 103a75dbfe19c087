project(
  'headgate',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu17', 'cpp_std=c++17', 'optimization=2', 'debug=true', 'warning_level=2'],
)

compiler = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DHEADGATE_VERSION="@0@"'.format(meson.project_version()),
  # libpg_query exports PostgreSQL's own names, and would call ours in place of its own.
  '-fvisibility=hidden',
  # Fused multiply-add would make results differ between instruction sets.
  '-ffp-contract=off',
  # Vectors and rows are read at whichever width their values need.
  '-fno-strict-aliasing',
  '-Wshadow',
  '-Wvla',
  '-Wno-unused-parameter',
  language: ['c', 'cpp'],
)
add_project_arguments('-Wmissing-prototypes', '-Wstrict-prototypes', language: 'c')

libraries = [
  dependency('threads'),
  compiler.find_library('m'),
  compiler.find_library('bz2'),
  # Its inner loop calls a function of its own, which in the shared library goes through a table.
  compiler.find_library('snappy', static: true),
  meson.get_compiler('cpp').find_library('cctz'),
  dependency('mysqlclient', 'libmariadb', include_type: 'system'),
]
foreach name : [
  'gmp',
  'icu-i18n',
  'icu-uc',
  'lber',
  'ldap',
  'libbrotlidec',
  'libcurl',
  'libdeflate',
  'libisal',
  'liblz4',
  'liblzma',
  'libmicrohttpd',
  'libpcre2-8',
  'libpq',
  'libprotobuf-c',
  'liburing',
  'libuv',
  'libxxhash',
  'libzstd',
  'odbc',
  'openssl',
  'simdjson',
  'sqlite3',
]
  libraries += dependency(name, include_type: 'system')
endforeach
# Last, so that no other library's symbols resolve to PostgreSQL's.
libraries += compiler.find_library('pg_query')

# Sources are found by their names. The scripts configure on every build, so a new file is noticed.
find = ['find', 'base', 'engine', 'catalog', 'cache', 'connectors', 'planner', 'proxy']
sources = []
kernel_sources = []
foreach path : run_command(find, '-name', '*.c', '-o', '-name', '*.cpp', check: true).stdout().split()
  if path.endswith('.kernels.c')
    kernel_sources += path
  elif path != 'proxy/main.c'
    sources += path
  endif
endforeach

# The definitions of pg_catalog and information_schema go into the program as one string.
embed = '''
import pathlib, sys
text = b"".join(pathlib.Path(path).read_bytes() for path in sys.argv[1:])
print("const char system_definitions_text[] = {", *(f"{byte}," for byte in text), "0};")
'''
sources += custom_target(
  input: run_command('find', 'connectors/system/views', '-name', '*.sql', check: true).stdout().split(),
  output: 'system_definitions_text.c',
  command: [find_program('python3'), '-c', embed, '@INPUT@'],
  capture: true,
)

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-march=x86-64-v3'],
    'avx512': ['-march=x86-64-v4', '-mavx512vbmi', '-mavx512vbmi2', '-mprefer-vector-width=512'],
  }
endif

kernels = []
foreach name, flags : instruction_sets
  kernels += static_library(
    'kernels_' + name,
    kernel_sources,
    c_args: ['-O3', '-fwrapv', '-DKERNEL_TARGET=' + name] + flags,
    dependencies: libraries,
  )
endforeach

core = declare_dependency(
  link_with: [static_library('headgate', sources, dependencies: libraries)] + kernels,
  include_directories: '.',
  dependencies: libraries,
)

executable('headgate', 'proxy/main.c', dependencies: core, install: true)

manual_folder = get_option('datadir') / 'doc' / 'headgate'
install_data('CHANGELOG.md', 'LICENSE', 'README.md', install_dir: manual_folder)
install_subdir('docs', install_dir: manual_folder, exclude_files: ['headgate.1', 'sample/make_orders.py'])
install_man('docs/headgate.1')
configure_file(
  input: 'docker/headgate.service.in',
  output: 'headgate.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)

# The tests build these themselves. They are here so that clang-tidy has commands for them.
shared_module('mock_driver', 'tests/connections/mock_driver.c', build_by_default: false)
shared_module(
  'failing',
  ['tests/faults/failing/files.c', 'tests/faults/failing/orders.c', 'tests/faults/failing/system.c'],
  # Or open64 and its kin would be other names for open.
  c_args: '-U_FILE_OFFSET_BITS',
  build_by_default: false,
)

# The program, with Budgets that fail when tests/faults tells them to.
wrapped = []
foreach name : [
  'budget_has_room',
  'budget_share_bytes',
  'budget_should_spill',
  'regions_take',
  'tab_check',
  'tab_reserve',
]
  wrapped += '-Wl,--wrap=' + name
endforeach
executable(
  'failing_headgate',
  ['proxy/main.c', 'tests/faults/failing/budget.c', 'tests/faults/failing/orders.c'],
  dependencies: core,
  link_args: wrapped,
  build_by_default: false,
)

# It links only under Clang, with the flags that tests/fuzz/run gives.
executable(
  'fuzz',
  run_command('find', 'tests/fuzz', '-name', '*.c', check: true).stdout().split(),
  dependencies: core,
  link_args: [
    '-fsanitize=fuzzer',
    '-Wl,--wrap=authenticate_proof,--wrap=thread_core_count,--wrap=__ubsan_handle_pointer_overflow',
    '-Wl,--wrap=slab_create,--wrap=slab_free,--wrap=regions_take,--wrap=regions_give_back',
  ],
  build_by_default: false,
)

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  foreach path : run_command('find', 'tests/unit', '-name', '*_test.c', check: true).stdout().split()
    name = path.split('/')[-1].split('.')[0]
    test(name, executable(name, path, dependencies: [core, cmocka], build_by_default: false))
  endforeach
endif
