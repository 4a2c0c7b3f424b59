"""The encoders from which `CategoricalEncoder` selects, by the kind of their encoding."""

from typing import Any

from sparkenc._encoders.binary import BinaryEncoder
from sparkenc._encoders.contrast import ContrastEncoder
from sparkenc._encoders.frequency import FrequencyEncoder, PeerCountEncoder
from sparkenc._encoders.hashing import HashingEncoder
from sparkenc._encoders.label import LabelEncoder
from sparkenc._encoders.mean import MeanEncoder
from sparkenc._encoders.onehot import OneHotEncoder
from sparkenc._encoders.random_effect import RandomEffectEncoder
from sparkenc._ml.estimator import Encoder

ENCODERS_BY_KIND: dict[str, type[Encoder[Any]]] = {
    "onehot": OneHotEncoder,
    "label": LabelEncoder,
    "frequency": FrequencyEncoder,
    "mean": MeanEncoder,
    "binary": BinaryEncoder,
    "hashing": HashingEncoder,
    "contrast": ContrastEncoder,
    "peers": PeerCountEncoder,
    "effect": RandomEffectEncoder,
}
