#include "base/regions.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/address_space.h"
#include "base/error.h"
#include "base/sanitizer.h"
#include "base/thread.h"

enum {
    CACHE_LINE_BYTES = 64,
    SMALLEST_BLOCK_SHIFT = 15, /* malloc serves anything smaller well enough */
    REGION_SHIFT = 21,
    REGION_BYTES = 1 << REGION_SHIFT,
    BLOCK_SIZE_COUNT = REGION_SHIFT - SMALLEST_BLOCK_SHIFT,
};

typedef struct Stock Stock;

/* Lies in an extra page just past the region's end, where it can be found from any block, and
 * where it also serves as the last block's readable padding. */
typedef struct Region {
    char *start;
    size_t size;
    Stock *stock;
    uint64_t free_blocks; /* a bit each, in a region that is cut into blocks */
    uint64_t shed_blocks; /* those of them that have no pages */
    TAILQ_ENTRY(Region) link;
} Region;

typedef TAILQ_HEAD(RegionList, Region) RegionList;

struct Stock {
    RegionList with_room[BLOCK_SIZE_COUNT];
    RegionList idle; /* most recently used first */
    size_t idle_bytes;
    size_t idle_limit_bytes;
};

struct Regions {
    pthread_mutex_t mutex;
    Stock common;
    Stock reserve;
    size_t mapped_bytes;
    size_t limit_bytes;
    atomic_size_t loose_bytes;      /* in blocks from malloc */
    atomic_size_t loose_peak_bytes; /* about what malloc may keep of those, until it is trimmed */
};

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static Region *map_region(size_t size) {
    TRY(address_space_has_room(size));
    size_t kept = size + page_bytes();
    char *mapped =
        mmap(NULL, kept + REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        return NULL;
    }
    size_t before = -(uintptr_t)mapped & (REGION_BYTES - 1);
    char *start = mapped + before;
    if (before > 0) {
        munmap(mapped, before);
    }
    munmap(start + kept, REGION_BYTES - before);
    madvise(start, kept, MADV_HUGEPAGE);

    Region *region = (Region *)(start + size);
    *region = (Region){.start = start, .size = size};
    return region;
}

static void unmap_regions(RegionList *list) {
    Region *next = NULL;
    for (Region *region = TAILQ_FIRST(list); region != NULL; region = next) {
        next = TAILQ_NEXT(region, link);
        munmap(region->start, region->size + page_bytes());
    }
}

static void destroy_regions(void *resource) {
    Regions *regions = resource;
    unmap_regions(&regions->common.idle);
    unmap_regions(&regions->reserve.idle);
    pthread_mutex_destroy(&regions->mutex);
}

static void init_stock(Stock *stock, size_t idle_limit_bytes) {
    for (size_t index = 0; index < BLOCK_SIZE_COUNT; index++) {
        TAILQ_INIT(&stock->with_room[index]);
    }
    TAILQ_INIT(&stock->idle);
    stock->idle_limit_bytes = idle_limit_bytes;
}

/* Left to itself, malloc comes to keep up to 64 MB at the end of each of its heaps, where no trim reaches. */
static void restrain_malloc(size_t limit_bytes) {
    size_t kept_bytes = GREATER(limit_bytes / 64, (size_t)REGION_BYTES);
    if (kept_bytes < 64 * MEBIBYTE) {
        mallopt(M_TRIM_THRESHOLD, (int)kept_bytes);
        mallopt(M_MMAP_THRESHOLD, (int)kept_bytes / 2);
    }
}

Regions *regions_create(Arena *owner, RegionLimits limits) {
    Regions *regions = NEW(owner, Regions);
    regions->mutex = BRIEF_MUTEX;
    init_stock(&regions->common, limits.idle_bytes);
    init_stock(&regions->reserve, limits.reserve_bytes);
    regions->limit_bytes = limits.total_bytes;
    restrain_malloc(limits.total_bytes);
    arena_add_cleanup(owner, destroy_regions, regions);
    return regions;
}

size_t regions_block_size(size_t size) {
    if (size <= (1 << SMALLEST_BLOCK_SHIFT) / 2) {
        return round_up(GREATER(size, 1), CACHE_LINE_BYTES);
    }
    size_t power = (size_t)1 << bit_width(size - 1);
    /* Four steps to a doubling: few enough sizes to meet again, with at most a fifth wasted. */
    return size <= REGION_BYTES ? power : round_up(size, GREATER(power / 8, REGION_BYTES));
}

static bool is_over_limit(const Regions *regions) {
    return regions->mapped_bytes + regions->loose_peak_bytes > regions->limit_bytes;
}

static void add_idle(Stock *stock, Region *region) {
    TAILQ_INSERT_HEAD(&stock->idle, region, link);
    stock->idle_bytes += region->size;
}

static Region *remove_idle(Stock *stock, Region *region) {
    TAILQ_REMOVE(&stock->idle, region, link);
    stock->idle_bytes -= region->size;
    return region;
}

/* Moves the oldest idle regions to `surplus` until no more than `kept_bytes` are left. */
static void shed_idle(Regions *regions, Stock *stock, size_t kept_bytes, RegionList *surplus) {
    while (stock->idle_bytes > kept_bytes) {
        Region *oldest = remove_idle(stock, TAILQ_LAST(&stock->idle, RegionList));
        regions->mapped_bytes -= oldest->size;
        TAILQ_INSERT_HEAD(surplus, oldest, link);
    }
}

static void shed_surplus(Regions *regions, RegionList *surplus) {
    Stock *common = &regions->common;
    Stock *reserve = &regions->reserve;
    while (reserve->idle_bytes > reserve->idle_limit_bytes) {
        add_idle(common, remove_idle(reserve, TAILQ_LAST(&reserve->idle, RegionList)));
    }
    shed_idle(regions, common, common->idle_limit_bytes, surplus);
    while (common->idle_bytes > 0 && is_over_limit(regions)) {
        shed_idle(regions, common, common->idle_bytes - 1, surplus);
    }
}

/* Gives the system the pages of the free blocks in regions that are partly used. */
static void shed_free_blocks(const Stock *stock) {
    for (size_t index = 0; index < BLOCK_SIZE_COUNT; index++) {
        size_t size = (size_t)1 << (SMALLEST_BLOCK_SHIFT + index);
        Region *region = NULL;
        TAILQ_FOREACH (region, &stock->with_room[index], link) {
            for (uint64_t blocks = region->free_blocks & ~region->shed_blocks; blocks != 0;
                 blocks &= blocks - 1) {
                madvise(region->start + (size_t)__builtin_ctzll(blocks) * size, size, MADV_DONTNEED);
            }
            region->shed_blocks = region->free_blocks;
        }
    }
}

/* Here and below, calls that can take milliseconds are made without the mutex, which every query needs. */
static void keep_within_limit(Regions *regions) {
    RegionList surplus = TAILQ_HEAD_INITIALIZER(surplus);
    pthread_mutex_lock(&regions->mutex);
    bool trims_malloc =
        is_over_limit(regions) && regions->loose_peak_bytes > regions->loose_bytes + REGION_BYTES / 2;
    if (trims_malloc) {
        regions->loose_peak_bytes = regions->loose_bytes;
    }
    shed_surplus(regions, &surplus);
    if (is_over_limit(regions)) {
        shed_free_blocks(&regions->common);
    }
    pthread_mutex_unlock(&regions->mutex);
    unmap_regions(&surplus);
    if (trims_malloc) {
        malloc_trim(0);
    }
}

static Region *take_idle(Stock *stock, size_t size) {
    Region *region = NULL;
    TAILQ_FOREACH (region, &stock->idle, link) {
        if (region->size == size) {
            return remove_idle(stock, region);
        }
    }
    return NULL;
}

/* May let go of the mutex for a while. */
static Region *take_region(Regions *regions, Stock *stock, size_t size) {
    Region *region = take_idle(stock, size);
    if (region == NULL && stock != &regions->common) {
        region = take_idle(&regions->common, size);
    }
    if (region == NULL) {
        regions->mapped_bytes += size;
        pthread_mutex_unlock(&regions->mutex);
        keep_within_limit(regions);
        region = map_region(size);
        pthread_mutex_lock(&regions->mutex);
    }
    if (region == NULL) {
        regions->mapped_bytes -= size;
        return NULL;
    }
    region->stock = stock;
    return region;
}

static RegionList *regions_with_room(Stock *stock, size_t block_size) {
    return &stock->with_room[bit_width(block_size) - 1 - SMALLEST_BLOCK_SHIFT];
}

static uint64_t all_blocks(size_t block_size) {
    return UINT64_MAX >> (64 - REGION_BYTES / block_size);
}

static void *take_small_block(Regions *regions, Stock *stock, size_t size) {
    RegionList *list = regions_with_room(stock, size);
    Region *region = TAILQ_FIRST(list);
    if (region == NULL) {
        region = take_region(regions, stock, REGION_BYTES);
        if (region == NULL) {
            return NULL;
        }
        region->free_blocks = all_blocks(size);
        region->shed_blocks = 0;
        TAILQ_INSERT_HEAD(list, region, link);
    }
    size_t index = (size_t)__builtin_ctzll(region->free_blocks);
    region->free_blocks &= region->free_blocks - 1;
    region->shed_blocks &= region->free_blocks;
    if (region->free_blocks == 0) {
        TAILQ_REMOVE(list, region, link);
    }
    return region->start + index * size;
}

static void *take_large_block(Regions *regions, Stock *stock, size_t size) {
    Region *region = take_region(regions, stock, size);
    return region == NULL ? NULL : region->start;
}

/* AddressSanitizer watches only what comes from malloc. And in a region a block's padding is the start of
 * the next block, so ThreadSanitizer would take the reads of it, which are masked off, for races. */
static bool is_loose(size_t size) {
    return size < 1 << SMALLEST_BLOCK_SHIFT || HAS_SANITIZER;
}

void regions_add_loose(Regions *regions, size_t size) {
    size_t loose = atomic_fetch_add_explicit(&regions->loose_bytes, size, memory_order_relaxed) + size;
    if (loose > regions->loose_peak_bytes) {
        regions->loose_peak_bytes = loose + REGION_BYTES / 8;
        keep_within_limit(regions);
    }
}

void regions_remove_loose(Regions *regions, size_t size) {
    atomic_fetch_sub_explicit(&regions->loose_bytes, size, memory_order_relaxed);
}

void *regions_take(Regions *regions, size_t size, bool uses_reserve) {
    if (is_loose(size)) {
        void *block = aligned_alloc(CACHE_LINE_BYTES, size + TAIL_PADDING_BYTES);
        regions_add_loose(regions, block != NULL ? size : 0);
        return block;
    }
    Stock *stock = uses_reserve ? &regions->reserve : &regions->common;
    pthread_mutex_lock(&regions->mutex);
    void *block =
        size < REGION_BYTES ? take_small_block(regions, stock, size) : take_large_block(regions, stock, size);
    pthread_mutex_unlock(&regions->mutex);
    return block;
}

/* The block's region if it is now empty, else NULL. */
static Region *return_small_block(char *block, size_t size) {
    size_t offset = (uintptr_t)block & (REGION_BYTES - 1);
    Region *region = (Region *)(block - offset + REGION_BYTES);
    RegionList *list = regions_with_room(region->stock, size);
    if (region->free_blocks == 0) {
        TAILQ_INSERT_HEAD(list, region, link);
    }
    region->free_blocks |= (uint64_t)1 << (offset / size);
    if (region->free_blocks != all_blocks(size)) {
        return NULL;
    }
    TAILQ_REMOVE(list, region, link);
    return region;
}

void regions_give_back(Regions *regions, void *block, size_t size) {
    if (is_loose(size)) {
        free(block);
        regions_remove_loose(regions, size);
        return;
    }
    RegionList surplus = TAILQ_HEAD_INITIALIZER(surplus);
    pthread_mutex_lock(&regions->mutex);
    Region *empty = size < REGION_BYTES ? return_small_block(block, size) : (Region *)((char *)block + size);
    if (empty != NULL) {
        add_idle(empty->stock, empty);
        shed_surplus(regions, &surplus);
    }
    pthread_mutex_unlock(&regions->mutex);
    unmap_regions(&surplus);
}

void regions_trim(Regions *regions) {
    RegionList surplus = TAILQ_HEAD_INITIALIZER(surplus);
    pthread_mutex_lock(&regions->mutex);
    shed_idle(regions, &regions->common, 0, &surplus);
    shed_idle(regions, &regions->reserve, 0, &surplus);
    regions->loose_peak_bytes = regions->loose_bytes;
    shed_free_blocks(&regions->common);
    shed_free_blocks(&regions->reserve);
    pthread_mutex_unlock(&regions->mutex);
    unmap_regions(&surplus);
    malloc_trim(0);
}
