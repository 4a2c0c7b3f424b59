"""The public names. `sparkenc` imports them on first use."""

from sparkenc._comparison.compare import compare
from sparkenc._comparison.leakage import checkLeakage
from sparkenc._encoders.binary import BinaryEncoder, BinaryEncoderModel
from sparkenc._encoders.categorical import CategoricalEncoder, CategoricalEncoderModel
from sparkenc._encoders.contrast import ContrastEncoder, ContrastEncoderModel
from sparkenc._encoders.frequency import FrequencyEncoder, FrequencyEncoderModel
from sparkenc._encoders.hashing import HashingEncoder, HashingEncoderModel
from sparkenc._encoders.label import LabelEncoder, LabelEncoderModel
from sparkenc._encoders.mean import MeanEncoder, MeanEncoderModel
from sparkenc._encoders.onehot import OneHotEncoder, OneHotEncoderModel
from sparkenc._encoders.quantile import QuantileEncoder, QuantileEncoderModel
from sparkenc._encoders.random_effect import RandomEffectEncoder, RandomEffectEncoderModel
from sparkenc._encoders.woe import WoeEncoder, WoeEncoderModel
from sparkenc._ml.combined import CombinedModel, combine
from sparkenc._ml.saveable import load
