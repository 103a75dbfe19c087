"""Certificates for servers, and the authorities that sign them."""

from harness.process import run_checked, unprivileged


def make_certificate(directory, name, subject, authority=None):
    """Returns the path of a new certificate, which has its key beside it. Without `authority` it is one."""
    path = directory / f"{name}.crt"
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", f"/CN={subject}", "-keyout", path.with_suffix(".key"), "-out", path]
    if authority:
        command += ["-CA", authority, "-CAkey", authority.with_suffix(".key")]
        command += ["-addext", f"subjectAltName=IP:{subject}", "-addext", "basicConstraints=CA:FALSE"]
    run_checked(command, **unprivileged())
    return path
