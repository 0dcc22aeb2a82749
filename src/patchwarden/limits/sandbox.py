"""Limits on sandboxed runs and on evaluator images."""

from patchwarden.limits.source import KIB, MIB

PROCESSES = 64
"""Processes and threads of one run, unless the job says otherwise."""

SCRATCH_MB = 64
"""The one writable folder of a run, unless the job says otherwise."""

RESULT_BYTES = 16 * MIB
"""What a run may write to its result channel, unless the job says otherwise."""

PRINTED_BYTES = 16 * KIB
"""The end of what a run prints that is kept; the rest is counted and dropped."""

START_SECONDS = 60
"""How long a provider may take to start a program. This is not charged to the candidate."""

STOP_SECONDS = 20
"""How long the processes of a finished run may take to go away."""

OPENSHELL_READY_SECONDS = 300
"""How long an OpenShell gateway may take to pull the image and start a sandbox."""

OPENSHELL_UPLOAD_BYTES = 768 * KIB
"""One piece of an upload; a request to the gateway holds 1 MiB."""

TOOL_SECONDS = 900
"""How long pip, npm or a container engine may take over one command."""

IMAGE_BYTES = 8192 * MIB
"""An image's archive, and its layers once inflated."""

IMAGE_ENTRIES = 500_000
"""Files, folders and links in an image."""

IMAGE_LAYERS = 128
"""Layers in an image."""

IMAGE_JSON_BYTES = 4 * MIB
"""An image's index, manifest or configuration."""

IMAGE_HEADER_BYTES = 64 * KIB
"""One extended header in a tar file."""

IMAGE_PATH_BYTES = 2048
"""A path in an image, or the target of a link."""

IMAGE_PATH_DEPTH = 100
"""Folders within folders in an image."""

DEPENDENCY_FILE_BYTES = 32 * MIB
"""A requirements file, package.json or package-lock.json."""
