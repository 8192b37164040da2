"""Fits each branch's encoder on its own, as the tomato paper does, and then the head on their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ml.contact import window_s
from ml.fit import Epoch, Fit, Labels, OnEpoch, OnWork
from ml.fusion.model import Branch, FusionModel
from ml.fusion.scaling import Floats32, Scaling
from ml.fusion.sources import Encoded, Frozen, Haptic, Region, Source, Spectrum, Values, sources_of
from ml.networks.architectures import Design
from ml.networks.fitting import train
from ml.networks.heads import head_of
from ml.networks.readout import Readout
from ml.networks.trainer import shared_trainer
from ml.recipe import TOMATO_FUSION, ModelSpec, Schedule
from ml.signals import Sample
from ml.splits import Split


@dataclass(frozen=True, eq=False)
class _Trained:
    history: list[Epoch]
    best: Epoch
    weights: Floats32
    logits: Floats32


@dataclass(frozen=True, eq=False)
class Fitting:
    samples: Sequence[Sample]
    labels: Labels
    split: Split
    spec: ModelSpec
    schedule: Schedule
    seed: int
    on_epoch: OnEpoch
    on_work: OnWork

    def fit(self, streams: Sequence[str]) -> Fit:
        readout, fine_tune = self._readout, self.schedule.fine_tune
        sources = [one for name in streams for one in sources_of(self.spec, name, self.samples, fine_tune)]
        head_weights = None
        if len(sources) == 1 and isinstance(sources[0], Encoded):
            branch, last = self._encoder(
                sources[0], sources[0].read(self.samples, self.on_work), self.on_epoch
            )
            branches = [branch]
        else:
            scaled = [self._features(source) for source in sources]
            branches, joined = [branch for branch, _ in scaled], np.hstack([part for _, part in scaled])
            head = head_of(self.spec.family, joined.shape[1], readout.n_outputs)
            last = self._train(head, joined, self.on_epoch)
            head_weights = last.weights
        readout = readout.calibrated(last.logits[self.split.val], self._targets[self.split.val])
        series = [source.stream for source in sources if isinstance(source, Haptic)]
        return Fit(
            model=FusionModel(self.spec.family, branches, head_weights, readout),
            outputs=readout.outputs(last.logits),
            windows_s=np.array(
                [window_s(row, series, None) if series else (0.0, 0.0) for row in self.samples]
            ),
            history=last.history,
            best_epoch=last.best.number,
        )

    @cached_property
    def _readout(self) -> Readout:
        return Readout.fit(self.labels, self.split.train)

    @cached_property
    def _targets(self) -> NDArray[np.float32]:
        return self._readout.targets(self.labels)

    def _features(self, source: Source) -> tuple[Branch, Floats32]:
        def report(epoch: Epoch) -> None:
            if self.on_work:
                self.on_work(f"the branch for {source.stream} is at epoch {epoch.number}")

        values, branch = source.read(self.samples, self.on_work), Branch(source)
        if isinstance(source, Encoded):
            branch, _ = self._encoder(source, values, report)
        features = branch.encoded(values, self._readout.n_outputs)
        scaling = Scaling.of_features(
            features[self.split.train],
            share_unit=not isinstance(source, Region),
            # On all 8,192, its first layer would hold four in five of its weights.
            reduce=self.spec.family == TOMATO_FUSION,
        )
        return replace(branch, feature_scaling=scaling), scaling.apply(features)

    def _encoder(self, source: Encoded, values: Values, on_epoch: OnEpoch) -> tuple[Branch, _Trained]:
        branch = Branch(source)
        if not isinstance(source, Frozen):
            scaling = Scaling.of_steps(
                values[self.split.train], centre_each_step=isinstance(source, Spectrum)
            )
            branch = Branch(source, scaling)
        design = source.encoder(values.shape[1:], self._readout.n_outputs)
        trained = self._train(design, branch.inputs(values), on_epoch)
        return replace(branch, encoder_weights=trained.weights), trained

    def _train(self, design: Design, inputs: Values, on_epoch: OnEpoch) -> _Trained:
        trainer = shared_trainer(design)
        history, best, weights = train(
            trainer, [inputs], self._targets, self.split, self.schedule, self.seed, on_epoch
        )
        return _Trained(history, best, weights.numpy(), trainer.network.logits(weights, [inputs]))
