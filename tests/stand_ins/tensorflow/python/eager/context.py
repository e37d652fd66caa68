from types import SimpleNamespace

fake_state = SimpleNamespace(started=False)


def fake_start():
    fake_state.started = True


def context_safe():
    return SimpleNamespace(_initialized=fake_state.started, _context_handle="handle")
