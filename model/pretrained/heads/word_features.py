"""What the encoder says of each word as the answer. Nothing here has weights.

Axes: B sequences, N tokens, K questions in each, D passage words, Q query tokens,
L layers that are read, A attention heads, H hidden.
"""

import numpy as np
from keras import ops

from cmrc.model.attention import Tensor, Tensors, sum_by_id, take_rows
from cmrc.model.pretrained.tasks.words import MASKS

# The three forms of the blank, as means over its masks: one mask, two, and the question as asked.
FORMS = (
    np.array([[2, 0, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 2]], "float32") / 2
)
# For a word of one, two, and more tokens: the mask that stands for its first, second and last.
_OWN_MASKS = np.eye(MASKS, dtype="float32")[[[0, 0, 0], [1, 2, 2], [3, 4, 5]]]
LANGUAGE_FEATURES = 10


def word_features(inputs: Tensors) -> dict[str, Tensor]:
    states, word_ids = inputs["states"], inputs["word_ids"]  # (B, N, L, H), (B, N)
    (batch, size), questions = ops.shape(inputs["word_lengths"]), ops.shape(inputs["query"])[1]

    def by_question(values: Tensor) -> Tensor:
        return ops.reshape(values, (batch, size, questions, -1))

    # How much each head of each form of the blank attends to each word.
    attention = sum_by_id(inputs["mask_attention"], word_ids)  # (B, D, 7K, LA)
    attention = ops.reshape(attention, (batch, size, questions, MASKS, -1))
    attention = ops.matmul(ops.swapaxes(attention, 3, 4), FORMS.T)  # (B, D, K, LA, 3)

    # A few huge channels would decide a similarity alone, so each is standardised over the words.
    lengths = ops.cast(inputs["word_lengths"], "float32")[:, :, None, None]
    words = sum_by_id(states, word_ids) / ops.maximum(lengths, 1.0)  # (B, D, L, H)
    real = ops.minimum(lengths, 1.0)
    shares = ops.reshape(real / ops.sum(real, axis=1, keepdims=True), (batch, 1, size))

    def over_words(values: Tensor) -> Tensor:
        """Their mean, as a product: ONNX Runtime is slow to sum along a middle axis."""
        means = ops.matmul(shares, ops.reshape(values, (batch, size, -1)))
        return ops.reshape(means, (batch, 1, *ops.shape(values)[2:]))

    mean = over_words(words)
    words -= mean
    spread = ops.sqrt(over_words(ops.square(words)) + 1e-4)
    words /= spread

    def standardised(places: Tensor) -> Tensor:
        tokens = take_rows(states, ops.reshape(places, (batch, questions, -1)))
        return (tokens - mean[:, None]) / spread[:, None]  # (B, K, places, L, H)

    blanks = ops.matmul(FORMS, ops.transpose(standardised(inputs["masks"]), (0, 1, 3, 2, 4)))
    by_layer = ops.swapaxes(_unit(words), 1, 2)[:, None]  # (B, 1, L, D, H)
    similarity = ops.matmul(by_layer, ops.swapaxes(_unit(blanks), 3, 4))  # (B, K, L, D, 3)
    similarity = ops.transpose(similarity, (0, 3, 1, 2, 4))
    return {
        "attention": by_question(attention),  # (B, D, K, 3LA)
        "similarity": by_question(similarity),  # (B, D, K, 3L), cosines
        "language": _language_features(inputs, questions),  # (B, D, K, LANGUAGE_FEATURES)
        "passage_states": ops.mean(words, axis=2),  # (B, D, H)
        "query_states": ops.mean(standardised(inputs["query"]), axis=3),  # (B, K, Q, H)
    }


def _language_features(inputs: Tensors, questions: Tensor) -> Tensor:
    """The masked language model's log probabilities of each word."""
    logits = ops.matmul(inputs["token_embeddings"], ops.swapaxes(inputs["predicted"], 1, 2))
    logits += inputs["token_biases"][:, :, None]  # (B, N, 7K)
    # The total is over the Chinese tokens, so another may seem to be more than certain.
    scores = ops.minimum(logits - inputs["log_total"][:, None], 0.0)
    scores = ops.reshape(scores, (ops.shape(scores)[0], -1, questions, MASKS))
    scores = take_rows(scores, inputs["word_tokens"])  # (B, D, 3, K, 7)

    kind = ops.clip(inputs["word_lengths"], 1, 3) - 1
    own = ops.sum(scores * ops.take(_OWN_MASKS, kind, axis=0)[:, :, :, None], axis=4)
    counted = ops.take(np.tri(3, dtype="float32"), kind, axis=0)[..., None]  # (B, D, 3, 1)
    whole = ops.sum(own * counted, axis=2)
    at_true_length = [whole, whole / ops.sum(counted, axis=2), ops.max(own, 2), ops.min(own, 2)]
    # Its first token and its last, under each form of the blank.
    pairs = ((0, 0), (2, 0), (0, 1), (2, 2), (0, 6), (2, 6))
    return ops.stack([*at_true_length, *(scores[:, :, end, :, mask] for end, mask in pairs)], 3)


def _unit(vectors: Tensor) -> Tensor:
    return vectors * ops.rsqrt(ops.sum(ops.square(vectors), axis=-1, keepdims=True) + 1e-6)
