"""Turn Ctrl-C and SIGTERM into a wish to stop, which the ranks then agree on."""

import signal

from lightning import Callback, LightningModule, Trainer


class StopSignal(Callback):
    def __init__(self) -> None:
        self.received = 0

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: setattr(self, "received", number))
        # Lightning shares a flag of its own at every step, and waits for the device to read it.
        trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
