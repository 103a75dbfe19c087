"""Debian's LDAP server. If it has a certificate, it does nothing without TLS."""

import socket

from harness.certificates import make_certificate
from harness.process import HOST, Daemon, DatabaseServer, free_port, run_checked, unprivileged

BASE = "dc=example,dc=org"
READER = f"cn=reader,{BASE}"
READER_PASSWORD = "password-of-reader"

CONFIGURATION = """
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
include /etc/ldap/schema/inetorgperson.schema
modulepath /usr/lib/ldap
moduleload back_mdb
allow bind_anon_dn
{tls}
database mdb
dbnosync
suffix "{base}"
directory {folder}
access to attrs=userPassword by anonymous auth
access to * by dn.exact="{reader}" read by anonymous auth
"""


def person(user):
    """The name of the user's entry."""
    escaped = user.replace("\\", "\\\\").replace(",", "\\,")
    return f"uid={escaped},ou=people,{BASE}"


def entry(name, kind, **attributes):
    lines = [f"dn: {name}", f"objectClass: {kind}"]
    for attribute, values in attributes.items():
        lines += [f"{attribute}: {value}" for value in ([values] if isinstance(values, str) else values)]
    return "\n".join(lines) + "\n\n"


class DirectoryServer(DatabaseServer):
    """`port` is for StartTLS, and `tls_port` for ldaps. A user's password is "password-of-<user>"."""

    def __init__(self, users, groups, certified_host=HOST, tls_versions="+VERS-TLS-ALL"):
        super().__init__()
        self.tls_versions = tls_versions
        self.users = users
        self.groups = groups
        self.certified_host = certified_host

    def initialize(self):
        self.tls_port = free_port()
        self.authority = make_certificate(self.directory, "authority", "authority")
        self.tls = ""
        if self.certified_host:
            certificate = make_certificate(self.directory, "slapd", self.certified_host, self.authority)
            self.tls = f"TLSCertificateFile {certificate}\n"
            self.tls += f"TLSCipherSuite NORMAL:-VERS-ALL:{self.tls_versions}\n"
            self.tls += f"TLSCertificateKeyFile {certificate.with_suffix('.key')}\nsecurity tls=1"

    def entries(self):
        yield entry(BASE, "organization", objectClass="dcObject", dc="example", o="Example")
        yield entry(READER, "person", cn="reader", sn="reader", userPassword=READER_PASSWORD)
        for unit in ("people", "groups"):
            yield entry(f"ou={unit},{BASE}", "organizationalUnit", ou=unit)
        for user in self.users:
            names = {"uid": [user, f"{user}~alias"], "cn": user, "sn": user}
            yield entry(person(user), "inetOrgPerson", **names, userPassword=f"password-of-{user}")
        for group, members in self.groups.items():
            names = [READER, *map(person, members)]
            yield entry(f"cn={group},ou=groups,{BASE}", "groupOfNames", cn=group, member=names)

    def start(self):
        """Loads `users` and `groups` as they are now."""
        for stale in self.directory.glob("*.mdb"):
            stale.unlink()
        path = self.directory / "slapd.conf"
        path.write_text(CONFIGURATION.format(tls=self.tls, base=BASE, reader=READER, folder=self.directory))
        run_checked(["/usr/sbin/slapadd", "-q", "-f", path], input="".join(self.entries()), **unprivileged())
        urls = f"ldap://{HOST}:{self.port}" + (f" ldaps://{HOST}:{self.tls_port}" if self.tls else "")
        command = ["/usr/sbin/slapd", "-d", "stats", "-f", path, "-h", urls]
        self.daemon = Daemon(command, self.directory / "log", **unprivileged())
        self.daemon.wait_until_ready(self.is_listening)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def options(self):
        """For CREATE LOGIN PROVIDER ldap."""
        return {
            "url": f"ldaps://{HOST}:{self.tls_port}",
            "ca_file": self.authority,
            "bind_dn": READER,
            "bind_password": READER_PASSWORD,
            "user_base": f"ou=people,{BASE}",
            "group_base": f"ou=groups,{BASE}",
        }
