"""The Manhattan-LSTM (Mueller and Thyagarajan, AAAI 2016): one LSTM encodes both events of a pair.

It reads an event's inputs as a sequence of scalars. A pair's similarity is exp(-L1 distance) of the final states.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cdmcore.ensemble.backend import keras, tf
from cdmcore.ensemble.recipe import Network, Recipe

Weights = list[np.ndarray]


@dataclass(frozen=True)
class Examples:
    """Standardised inputs, whether each ended high, and how often each is to be drawn."""

    inputs: np.ndarray
    rose: np.ndarray
    weight: np.ndarray

    def draw(self, rose: bool, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Draw the inputs of examples of one class."""
        rows = np.flatnonzero(self.rose == rose)
        return self.inputs[rng.choice(rows, shape, p=self.weight[rows] / self.weight[rows].sum())]


def encode(weights: Weights, inputs: np.ndarray) -> np.ndarray:
    """Give the LSTM's final state for each row of inputs."""
    lstm = _shared_lstm(len(weights[1]), inputs.shape[1])
    states, _ = lstm.stateless_call(weights, lstm.non_trainable_variables, inputs[..., None].astype(np.float32))
    return states.numpy().astype(float)


def train_epochs(
    examples: Examples, network: Network, recipe: Recipe, rng: np.random.Generator
) -> Iterator[tuple[Weights, float]]:
    """Train a new network, and give its weights and mean loss after each epoch."""
    trainer = _trainer(network.units, examples.inputs.shape[1])
    trainer.restart(network.learning_rate, seed=int(rng.integers(2**31)))
    sizes = {True: recipe.batch_anomalies, False: recipe.batch_normals}
    rose = np.repeat(list(sizes), list(sizes.values()))
    same_class = (rose[:, None] == rose).astype(np.float32)
    for _ in range(recipe.epochs):
        batches = np.hstack([examples.draw(kind, (recipe.steps_per_epoch, size), rng) for kind, size in sizes.items()])
        # A hidden input takes the mean, as an unknown one does when scoring. Keras's own dropout would hide them all.
        batches *= rng.random(batches.shape) >= network.dropout
        loss = trainer.run_epoch(batches[..., None].astype(np.float32), same_class)
        yield trainer.lstm.get_weights(), float(loss)


def pair_loss(states: tf.Tensor, same_class: tf.Tensor) -> tf.Tensor:
    """Give the mean squared error over all pairs in a batch, for which each event is encoded only once."""
    similarity = tf.exp(-tf.reduce_sum(tf.abs(states[:, None] - states[None]), axis=-1))
    count = tf.cast(tf.shape(states)[0], similarity.dtype)
    return tf.reduce_sum((similarity - same_class) ** 2) / (count * (count - 1))


def _lstm(units: int, length: int, seed: int = 0) -> keras.layers.LSTM:
    lstm = keras.layers.LSTM(
        units,
        unroll=True,
        kernel_initializer=keras.initializers.GlorotUniform(seed),
        recurrent_initializer=keras.initializers.Orthogonal(seed=seed),
    )
    lstm.build((None, length, 1))
    return lstm


class _Trainer:
    """A network whose whole epoch is one compiled call. Compiling takes longer than training, so members share it."""

    def __init__(self, units: int, length: int) -> None:
        self._new_lstm = functools.partial(_lstm, units, length)
        self.lstm = self._new_lstm()
        self._adam = keras.optimizers.Adam()
        self._adam.build(self.lstm.trainable_variables)
        self.run_epoch = tf.function(self._run_epoch, jit_compile=True)

    def restart(self, learning_rate: float, seed: int) -> None:
        self.lstm.set_weights(self._new_lstm(seed).get_weights())
        for variable in self._adam.variables:
            variable.assign(np.zeros(variable.shape))
        self._adam.learning_rate = learning_rate

    def _run_epoch(self, batches: tf.Tensor, same_class: tf.Tensor) -> tf.Tensor:
        total = 0.0
        for batch in batches:
            with tf.GradientTape() as tape:
                loss = pair_loss(self.lstm(batch), same_class)
            self._adam.apply(tape.gradient(loss, self.lstm.trainable_variables), self.lstm.trainable_variables)
            total += loss
        return total / len(batches)


_trainer = functools.cache(_Trainer)
_shared_lstm = functools.cache(_lstm)  # TensorFlow keeps 140 kB for good of each new one
