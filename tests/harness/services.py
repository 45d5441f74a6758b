"""Debian's own Redis, nginx and PostgreSQL, unpacked and run on loopback in a cgroup. Each yields its port."""
import contextlib
import subprocess

from .images import unpacked_package
from .paths import SOURCE
from .servers import free_port, serving

NGINX_CONFIG = """daemon off; pid {folder}/nginx.pid; user root; worker_processes 2; events {{}}
http {{ access_log {folder}/access.log; keepalive_requests 100000000; gzip on; gzip_types *;
        client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
        uwsgi_temp_path {folder}; scgi_temp_path {folder};
        server {{ listen 127.0.0.1:{port}; root {source}; }} }}
"""
NGINX_REQUEST = b"GET /README.md HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n\r\n"
NGINX_REPLY_END = b"\r\n0\r\n\r\n"


def redis_program(name):
    root = unpacked_package("redis-server", "redis-tools", "libjemalloc2", "liblzf1")
    return ["env", f"LD_LIBRARY_PATH={root}/usr/lib/x86_64-linux-gnu", root / "usr/bin" / name]


@contextlib.contextmanager
def redis(group, folder, *options):
    port = free_port()
    command = group.command(*redis_program("redis-server"), "--port", str(port), "--bind", "127.0.0.1", "--dir", folder,
                            *options)
    with serving(command, port, folder / "redis-log"):
        yield port


@contextlib.contextmanager
def nginx(group, folder):
    port, config = free_port(), folder / "nginx.conf"
    config.write_text(NGINX_CONFIG.format(folder=folder, port=port, source=SOURCE))
    with serving(group.command(unpacked_package("nginx") / "usr/sbin/nginx", "-c", config, "-e", "stderr"), port,
                 folder / "nginx-log"):
        yield port


def postgres_program(folder, name):
    """It refuses to run as root, whose home has the unpacked files."""
    if not (folder / "postgresql").exists():
        subprocess.run(["cp", "-a", unpacked_package("postgresql-15", "postgresql-client-15", "libpq5"),
                        folder / "postgresql"], check=True)
        subprocess.run(["chown", "-R", "nobody", folder / "postgresql"], check=True)
    return ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env", "-C", "/",
            f"LD_LIBRARY_PATH={folder}/postgresql/usr/lib/x86_64-linux-gnu",
            folder / "postgresql/usr/lib/postgresql/15/bin" / name]


@contextlib.contextmanager
def postgres(group, folder):
    port, data = free_port(), folder / "postgresql/data"
    subprocess.run([*postgres_program(folder, "initdb"), "--no-sync", "-A", "trust", data], check=True,
                   stdout=subprocess.DEVNULL)
    command = group.command(*postgres_program(folder, "postgres"), "-D", data, "-F", "-h", "127.0.0.1", "-p", str(port),
                            "-k", "")
    with serving(command, port, folder / "postgres-log"):
        yield port
