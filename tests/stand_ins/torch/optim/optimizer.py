fake_hooks = []


def register_optimizer_step_post_hook(hook):
    fake_hooks.append(hook)


class Optimizer:
    def step(self, closure=None):
        for hook in fake_hooks:
            hook(self, (), {})
