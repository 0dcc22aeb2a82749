"""Small OCI images written without the code under test."""

import gzip
import hashlib
import io
import json
import os
import tarfile

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
TYPES = {
    "symlink": tarfile.SYMTYPE,
    "hardlink": tarfile.LNKTYPE,
    "folder": tarfile.DIRTYPE,
    "device": tarfile.CHRTYPE,
}

LAUNCHER = [("bin/sh", b"sh"), ("usr/bin/env", b"env")]
"""What every image must have. These stand-ins are never run."""


def tar(entries, format=tarfile.PAX_FORMAT):
    """Each entry is (name, bytes) or (name, kind, target)."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=format) as archive:
        for name, content, *target in entries:
            member = tarfile.TarInfo(name)
            member.mode = 0o4755
            if isinstance(content, bytes):
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
            else:
                member.type, member.linkname = TYPES[content], "".join(target)
                archive.addfile(member)
    return out.getvalue()


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def layout(*layers, **config):
    """An image's files as {name: bytes}, and its digest. A layer is entries, or a tar's bytes."""
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(kind, data):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        files["blobs/" + sha256(data).replace(":", "/")] = data
        media_type = f"application/vnd.oci.image.{kind}"
        return {"mediaType": media_type, "digest": sha256(data), "size": len(data)}

    tars = [layer if isinstance(layer, bytes) else tar(layer) for layer in layers]
    rootfs = {"type": "layers", "diff_ids": [sha256(data) for data in tars]}
    config = {"os": "linux", "architecture": ARCHITECTURE, "rootfs": rootfs, **config}
    manifest = {
        "schemaVersion": 2,
        "config": blob("config.v1+json", config),
        "layers": [blob("layer.v1.tar+gzip", gzip.compress(data, mtime=0)) for data in tars],
    }
    descriptor = blob("manifest.v1+json", manifest)
    files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": [descriptor]}).encode()
    return files, descriptor["digest"]


def archive(path, *layers, **config):
    """Write an OCI archive, and return the image's digest."""
    files, digest = layout(*layers, **config)
    path.write_bytes(tar(files.items()))
    return digest
