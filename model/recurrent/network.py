"""The Attention-over-Attention reader, from input arrays to a probability for each candidate.

Layer names are the keys of stored weights: never rename one.
Axes: B batch, D passage, Q query, H hidden, C candidates.
"""

from typing import NamedTuple

import keras
from keras import layers, ops

from cmrc.model.attention import AttentionOverAttention, SumByWord, Tensor, masked_softmax
from cmrc.model.recurrent.layers import Attention, BiGRU, PickBlank, Rerank, WordFit
from cmrc.model.recurrent.settings import RecurrentSettings
from cmrc.model.transformer.checkpoints import BertConfig
from cmrc.preprocess.features.columns import PASSAGE_FEATURES, QUERY_FEATURES
from cmrc.preprocess.features.inputs import LANGUAGE_FEATURES, SIDES, Inputs
from cmrc.preprocess.query import KINDS
from cmrc.support.arrays import Arrays
from cmrc.vocab.lexicon import WORD_CLASSES, Lexicon
from cmrc.vocab.vocabulary import PADDING

_PRIOR_WIDTH = 64
_FEATURE_WIDTH = 48
_STATE_WIDTH = 48
_PROBES = 32
_BEST = 5


class _Signature(dict[str, Tensor]):
    """The network's inputs, each made when it is first asked for."""

    def floats(self, name: str, *shape: int, dtype: str = "float32") -> Tensor:
        if name not in self:
            self[name] = keras.Input((None, *shape), dtype=dtype, name=name)
        return self[name]

    def ids(self, name: str) -> Tensor:
        return self.floats(name, dtype="int32")

    def real(self, side: str) -> Tensor:
        return ops.not_equal(self.ids(f"{side}_words"), PADDING)


class _Encoding(NamedTuple):
    passage: Tensor  # (B, D, H)
    query: Tensor  # (B, Q, H)
    prior: Tensor | None  # (B, D)


def build_network(
    settings: RecurrentSettings, inputs: Inputs, bert: BertConfig | None = None
) -> keras.Model:
    """Outputs `probabilities` (B, C) and `attention` (B, D)."""
    signature = _Signature()
    embedding = layers.Embedding(
        len(inputs.vocabulary),
        settings.embedding_width,
        embeddings_initializer=keras.initializers.RandomUniform(-0.05, 0.05),
        embeddings_regularizer=(
            keras.regularizers.L2(settings.embedding_l2) if settings.embedding_l2 else None
        ),
        name="embedding",
    )
    if inputs.lexicon is None:
        encoding = _paper_encoding(settings, signature, embedding)
    else:
        encoding = _lite_encoding(settings, signature, embedding, inputs.lexicon, bert)
    if bert and settings.encoder_states:
        encoding = _with_encoder_states(encoding, settings, signature, bert)

    attention = _attend(settings, signature, encoding)
    words = (signature.ids("candidates"), signature.ids("numbers"))
    probabilities = SumByWord()(attention, *words)
    if settings.rerank:
        language = signature.floats("passage_language", LANGUAGE_FEATURES)
        scores = ops.concatenate([language, _features(settings, signature, "passage")], axis=2)
        rerank = Rerank(_BEST, _PRIOR_WIDTH, name="rerank")
        probabilities = rerank(scores, probabilities, attention, *words)
    outputs = {"probabilities": probabilities, "attention": attention}
    network = keras.Model(dict(sorted(signature.items())), outputs, name="reader")
    # XLA would shut out cuDNN, and compile again for each new passage length.
    network.jit_compile = False
    return network


def _attend(settings: RecurrentSettings, signature: _Signature, encoding: _Encoding) -> Tensor:
    passage, query, prior = encoding
    # Punctuation and the blank get no attention, so the candidates' probabilities sum to 1.
    possible = ops.greater(signature.ids("candidates"), 0)
    if settings.attention == "over-attention":
        return AttentionOverAttention()(passage, query, possible, signature.real("query"), prior)
    if settings.attention == "none":
        scores = layers.Dense(1, name="score")(passage)[:, :, 0] if prior is None else prior
        return masked_softmax(scores, possible)
    if settings.uses_lexicon:
        weights = signature.floats("query_blank")
    else:
        real = ops.cast(signature.real("query"), "float32")
        weights = real / ops.sum(real, axis=1, keepdims=True)
    return Attention()(passage, PickBlank()(query, weights)[:, 0], possible, prior)


def _bigru(width: int, name: str) -> keras.Layer:
    # Default activations and no recurrent dropout keep the cuDNN kernel usable.
    gru = layers.GRU(width, return_sequences=True, kernel_initializer="orthogonal", name="gru")
    return BiGRU(gru, name=name)


def _paper_encoding(
    settings: RecurrentSettings, signature: _Signature, embedding: keras.Layer
) -> _Encoding:
    """A shared embedding, and one BiGRU each for the passage and the query."""
    states = []
    for side in SIDES:
        words = layers.Dropout(settings.dropout)(embedding(signature.ids(f"{side}_words")))
        states.append(_bigru(settings.gru_width, f"{side}_gru")(words, mask=signature.real(side)))
    return _Encoding(states[0], states[1], None)


def _features(settings: RecurrentSettings, signature: _Signature, side: str) -> Tensor:
    """The match features; without them, still the track and the question word."""
    if side == "passage":
        features = signature.floats("passage_features", PASSAGE_FEATURES)
        return features if settings.match_features else features[:, :, :1]
    features = signature.floats("query_features", QUERY_FEATURES)
    return features if settings.match_features else features[:, :, -len(KINDS) :]


def _meanings(
    settings: RecurrentSettings, signature: _Signature, embedding: keras.Layer, lexicon: Lexicon
) -> dict[str, Tensor]:
    """Each word without its context, (B, D or Q, H)."""
    classes = layers.Embedding(len(WORD_CLASSES), 8, name="classes")
    project = layers.Dense(2 * settings.gru_width, name="project")
    meanings = {}
    for side in SIDES:
        parts = [embedding(signature.ids(f"{side}_words"))]
        if settings.word_vectors:
            parts.append(signature.floats(f"{side}_vectors", lexicon.word_vectors.shape[1]) * 0.5)
            parts.append(classes(signature.ids(f"{side}_classes")))
        if settings.characters:
            pair = signature.floats(f"{side}_characters", 2 * lexicon.character_vectors.shape[1])
            parts.append(pair * 0.5)
        meanings[side] = layers.Dropout(settings.dropout)(project(ops.concatenate(parts, axis=2)))
    return meanings


def _lite_encoding(
    settings: RecurrentSettings,
    signature: _Signature,
    embedding: keras.Layer,
    lexicon: Lexicon,
    bert: BertConfig | None,
) -> _Encoding:
    """One BiGRU for both sides, over frozen vectors and match features, and a prior."""
    width = 2 * settings.gru_width
    meanings = _meanings(settings, signature, embedding, lexicon)
    features = {side: _features(settings, signature, side) for side in SIDES}
    matches = {side: layers.Dense(width, name=f"{side}_match")(features[side]) for side in SIDES}
    hidden = layers.Dense(_PRIOR_WIDTH, use_bias=False, name="prior_match")(features["passage"])
    if bert and (settings.encoder_clues or settings.rerank):
        from_encoder = _encoder_features(settings, signature, bert)
        matches["passage"] += _addition(width, "clue_match")(from_encoder)
        hidden += _addition(_PRIOR_WIDTH, "clue_prior")(from_encoder)

    gru = _bigru(settings.gru_width, "gru")
    words = {side: ops.tanh(meanings[side] + matches[side]) for side in SIDES}
    states = {side: gru(words[side], mask=signature.real(side)) for side in SIDES}

    # The query is one sentence. The passage's own blank has seen the story around it.
    blanks = [PickBlank()(states[side], signature.floats(f"{side}_blank")) for side in SIDES]
    blank = layers.Dense(width, activation="relu", name="blank")(ops.concatenate(blanks, axis=2))

    hidden += layers.Dense(_PRIOR_WIDTH, use_bias=False, name="prior_state")(states["passage"])
    hidden += layers.Dense(_PRIOR_WIDTH, name="prior_blank")(blank)
    prior = layers.Dense(1, use_bias=False, name="prior")(ops.relu(hidden))[:, :, 0]
    if bert:
        prior += _direct_vote(settings, signature, bert)
    if settings.word_fit:
        prior += _word_fit(settings, signature, states, meanings["passage"])

    query = layers.Dense(width, name="query")(states["query"])
    query += layers.Dense(width, name="query_blank_state")(blank)
    # The word itself is added to its context, since a blank is also filled by meaning.
    return _Encoding(states["passage"] + words["passage"], query * (2 * width**-0.5), prior)


def _word_fit(
    settings: RecurrentSettings, signature: _Signature, states: dict[str, Tensor], meanings: Tensor
) -> Tensor:
    half = settings.gru_width
    gaps = {}
    for side in SIDES:
        # The forward state of the word before and the backward state of the word after have
        # read everything but the word itself.
        real = states[side] * ops.cast(signature.real(side), "float32")[:, :, None]
        padded = ops.pad(real, [[0, 0], [1, 1], [0, 0]])
        gaps[side] = ops.concatenate([padded[:, :-2, :half], padded[:, 2:, half:]], axis=2)
    in_passage, in_query = (PickBlank()(gaps[s], signature.floats(f"{s}_blank")) for s in SIDES)
    has_blank = ops.max(signature.floats("passage_blank"), axis=1)[:, None, None]
    gap = in_passage + (1 - has_blank) * in_query
    candidates, nouns = signature.ids("candidates"), signature.floats("passage_nouns")
    return WordFit(2 * half, _PROBES, name="fit")(gap, gaps["passage"], meanings, candidates, nouns)


def _addition(width: int, name: str) -> keras.Layer:
    """Starts at zero, so that a trained reader can be given an encoder and lose nothing."""
    return layers.Dense(width, use_bias=False, kernel_initializer="zeros", name=name)


def _encoder_features(
    settings: RecurrentSettings, signature: _Signature, bert: BertConfig
) -> Tensor:
    """Condense what the encoder's heads attend to, and find alike, at each passage word."""
    parts = []
    if settings.encoder_clues:
        features = signature.floats("passage_clues", bert.word_features)
        condensed = layers.Dense(_FEATURE_WIDTH, activation="tanh", name="clues")(features - 0.2)
        parts.append(layers.Dropout(settings.dropout)(condensed))
    if settings.rerank:
        # The reader sees the language model's scores too, or it would not short-list by them.
        parts.append(signature.floats("passage_language", LANGUAGE_FEATURES))
    return ops.concatenate(parts, axis=2)


def _direct_vote(settings: RecurrentSettings, signature: _Signature, bert: BertConfig) -> Tensor:
    """Add the encoder's evidence straight to the prior: few questions suffice to weigh it so."""
    vote = 0.0
    # The factors make Adam's steps, which are of one size for all weights, large enough.
    if settings.encoder_clues:
        features = signature.floats("passage_clues", bert.word_features)
        vote += _addition(1, "clue_vote")(features)[:, :, 0] * 2
    if settings.rerank:
        language = signature.floats("passage_language", LANGUAGE_FEATURES)
        is_cloze = signature.floats("passage_features", PASSAGE_FEATURES)[:, :, 0]
        by_track = _addition(2, "language_vote")(language) * 4
        vote += by_track[:, :, 0] + by_track[:, :, 1] * is_cloze
    return vote


def _with_encoder_states(
    encoding: _Encoding, settings: RecurrentSettings, signature: _Signature, bert: BertConfig
) -> _Encoding:
    """Let the attention compare the encoder's states as well as the BiGRU's."""
    project = layers.Dense(_STATE_WIDTH, activation="tanh", name="states")
    passage, query = (
        layers.Dropout(settings.dropout)(project(signature.floats(f"{side}_states", bert.width)))
        for side in SIDES
    )
    query = _addition(_STATE_WIDTH, "state_query")(query) * _STATE_WIDTH**-0.5
    return _Encoding(
        ops.concatenate([encoding.passage, passage], axis=2),
        ops.concatenate([encoding.query, query], axis=2),
        encoding.prior,
    )


def weights_of(network: keras.Model) -> Arrays:
    return {variable.path: variable.numpy() for variable in network.weights}


def set_weights(network: keras.Model, weights: Arrays) -> None:
    """Assign all of these weights. The network may have more, as when `lite` grows to `full`."""
    variables = {variable.path: variable for variable in network.weights}
    for path, value in weights.items():
        variables[path].assign(value)


def feed(network: keras.Model, batch: Arrays) -> Arrays:
    """The arrays of a batch that this network takes."""
    return {name: batch[name] for name in network.input}
