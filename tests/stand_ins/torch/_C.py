fake_observers = []
fake_fractions = {}
fake_history = {}


def _cuda_attach_out_of_memory_observer(observer):
    fake_observers.append(observer)


def _cuda_setMemoryFraction(fraction, device):
    fake_fractions[device] = fraction


def _cuda_isHistoryEnabled():
    return bool(fake_history.get("enabled"))
