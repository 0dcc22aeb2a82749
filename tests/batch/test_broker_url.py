import ssl

import pytest

from patchwarden.batch import Workers
from patchwarden.batch.broker import PASSWORD_VARIABLE, Broker
from patchwarden.errors import InputError


@pytest.mark.parametrize(
    "url",
    [
        *("", "hunter2", "amqp://:hunter2@host", "redis://:hunter2", "redis://:hunter2@host:x"),
        *("redis://:hunter2/x@host", "redis://a:1#hunter2@host", "rediss://a:1?hunter2@host"),
        *("redis://:hunter2@[::1", "redis://host/-1", "redis://host?password=hunter2"),
        *("rediss://host?hunter2=1", "rediss://host?ssl_ca_certs=hunter2", "redis://:\udcff@host"),
        "rediss://host?ssl_cert_reqs=optional",
    ],
    ids=ascii,
)
def test_a_bad_url_is_refused_and_not_quoted(url):
    with pytest.raises(InputError) as caught:
        Broker.parse(url)
    assert "hunter2" not in str(caught.value)


def test_the_password_is_in_no_description(monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2/")
    url = "redis://me:hunter2%2F@[::1]:7000/3"
    for broker in (Broker.parse(url), Broker.parse("redis://me@[::1]:7000/3")):
        assert (str(broker), broker.celery_url) == ("redis://[::1]:7000/3", url)
        said = f"{broker!r} {Workers(broker=url)!r} {broker.scrub(url + broker.password)}"
        assert "hunter2" not in said


def test_tls_is_checked_by_default_and_anything_less_earns_a_warning():
    checked = Broker.parse("rediss://broker.example")
    assert checked.tls == {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    assert checked.warning is None and Broker.parse("redis://127.0.0.1").warning is None
    assert "without TLS" in Broker.parse("redis://broker.example").warning
    assert "not checked" in Broker.parse("rediss://broker.example?ssl_cert_reqs=none").warning
