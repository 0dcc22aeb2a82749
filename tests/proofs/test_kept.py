"""Built trees that are kept between attempts are all removed in the end."""

import signal
import threading

from patchwarden.proofs.kept import Kept
from patchwarden.sandbox import private_folder


def test_every_tree_is_removed_though_another_thread_lets_go_of_them(tmp_path):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        owners = [Kept()]
        for key in range(3):
            owners[0].get(key, lambda stack: stack.enter_context(private_folder(tmp_path)))
        assert len(list(tmp_path.iterdir())) == 3
        thread = threading.Thread(target=owners.clear)
        thread.start()
        thread.join()
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not list(tmp_path.iterdir())
