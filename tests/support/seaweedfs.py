"""A real S3-compatible store, on loopback, that refuses whoever lacks its keys."""

import io
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from signal import SIGKILL

import urllib3
from minio import Minio
from minio.error import MinioException

from tests.support.processes import find_program, free_port, running


@dataclass(frozen=True)
class Store:
    host: str
    access_key: str
    secret_key: str

    def put(self, address: str, content: bytes, kind: str = "application/octet-stream") -> str:
        bucket, _, key = address.removeprefix("s3://").partition("/")
        client = Minio(
            endpoint=self.host,
            access_key=self.access_key,
            secret_key=self.secret_key,
            secure=False,
            region="us-east-1",
            http_client=urllib3.PoolManager(retries=False, timeout=30),
        )
        if not client.bucket_exists(bucket):
            client.make_bucket(bucket)
        client.put_object(bucket, key, io.BytesIO(content), len(content), kind)
        return address

    def is_ready(self) -> bool:
        try:
            return bool(self.put("s3://probe/probe", b"probe"))
        except (MinioException, urllib3.exceptions.HTTPError):
            return False

    def settings(self, allowed: str) -> dict[str, str]:
        return {
            "CROWDWISE_S3_ENDPOINT": f"http://{self.host}",
            "CROWDWISE_S3_ACCESS_KEY": self.access_key,
            "CROWDWISE_S3_SECRET_KEY": self.secret_key,
            "CROWDWISE_S3_BUCKETS": allowed,
        }


@contextmanager
def private_seaweedfs(folder: Path) -> Iterator[Store]:
    ports = set()
    while len(ports) < 8:
        ports.add(free_port())
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    port_of = dict(zip(names, ports, strict=True))
    store = Store(f"127.0.0.1:{port_of['s3.port']}", secrets.token_hex(10), secrets.token_hex(20))
    keys = {"accessKey": store.access_key, "secretKey": store.secret_key}
    identity = {
        "name": "tests",
        "credentials": [keys],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = port_of | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 8,
        "volume.max": 100,
        "volume.minFreeSpace": "10MiB",
        "s3.config": "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [find_program("weed"), "server", "-s3", *(f"-{k}={v}" for k, v in options.items())]
    # It would take many seconds to stop by itself, and its data is thrown away.
    with running(command, folder / "weed.log", ready=store.is_ready, stop_with=SIGKILL):
        yield store
