"""The demo's story: a name server library, its overflow fix, and two backports of it."""

_OLD = """\
#include <string.h>
#include "packet.h"

/* Copy one length-prefixed label out of a packet. */
int read_label(struct packet *packet, char label[LABEL_MAX + 1])
{
    size_t length = packet->data[packet->at++];

    if (length > packet->size - packet->at)
        return ERR_TRUNCATED;

%(before)s    memcpy(label, packet->data + packet->at, length);
%(after)s    label[length] = '\\0';
    packet->at += length;
    return (int)length;
}
"""
_NEW = """\
#include <string.h>
#include "packet.h"
#include "stats.h"

int packet_left(const struct packet *packet)
{
    return packet->size - packet->at;
}

/* Copy one length-prefixed label out of a packet. */
int read_label(struct packet *packet, char label[LABEL_MAX + 1])
{
    size_t length = packet->data[packet->at++];

    stats.labels++;
    if (length > packet->size - packet->at)
        return ERR_TRUNCATED;

%(before)s    memcpy(label, packet->data + packet->at, length);
    label[length] = '\\0';
    packet->at += length;
    return (int)length;
}
"""
_CHECK = """\
    if (length > LABEL_MAX)
        return ERR_BAD_LABEL;
"""

PATH = "src/label.c"
UPSTREAM_BEFORE = _NEW % {"before": ""}
UPSTREAM_FIXED = _NEW % {"before": _CHECK}
RELEASE = _OLD % {"before": "", "after": ""}
RIGHT_BACKPORT = _OLD % {"before": _CHECK, "after": ""}
LATE_CHECK = _OLD % {"before": "", "after": _CHECK}
