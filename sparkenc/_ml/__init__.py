"""The Spark ML base classes: parameters, estimators and models."""
