"""Every encoder, as the contract suite runs it. A new encoder needs one line here."""

from sparkenc import (
    BinaryEncoder,
    CategoricalEncoder,
    ContrastEncoder,
    FrequencyEncoder,
    HashingEncoder,
    LabelEncoder,
    MeanEncoder,
    OneHotEncoder,
    QuantileEncoder,
    RandomEffectEncoder,
    WoeEncoder,
)

COLUMNS = {"inputCols": ["city", "shop"], "crosses": [["shop", "fold"]]}

CASES = {
    "auto": CategoricalEncoder(**COLUMNS, smallRows=100, fewLevels=12),
    "mean": MeanEncoder(**COLUMNS, weightCol="weight", smoothing="auto", parents={"city": ["shop"]}),
    "expanding": MeanEncoder(**COLUMNS, orderCol="time", stats=["mean", "std"], minCount=3),
    "label": LabelEncoder(**COLUMNS, order="frequency"),
    "frequency": FrequencyEncoder(**COLUMNS),
    "onehot": OneHotEncoder(**COLUMNS, maxCategories=6, dropFirst=True),
    "woe": WoeEncoder(**COLUMNS),
    "quantile": QuantileEncoder(**COLUMNS, labelCol="weight", quantiles=[0.25, 0.5]),
    "effect": RandomEffectEncoder(**COLUMNS, weightCol="weight", minCount=3),
    "binary": BinaryEncoder(**COLUMNS),
    "hashing": HashingEncoder(**COLUMNS, numBuckets=4),
    "contrast": ContrastEncoder(**COLUMNS, contrast="helmert", maxCategories=5),
}
