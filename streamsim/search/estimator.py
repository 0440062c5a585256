"""What scikit-learn asks of a classifier, without depending on scikit-learn."""

import inspect
from typing import Any, Self

from streamsim.errors import InputError
from streamsim.locking import locked


@locked
class ClassifierProtocol:
    """For a class that keeps each argument of its constructor, unchanged, under its own name."""

    _estimator_type = "classifier"  # read before scikit-learn 1.6

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments, for scikit-learn. `deep` makes no difference."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments, for the next `fit`."""
        for name in params.keys() - self.get_params():
            raise InputError(f"{name!r:.80} is none of {', '.join(self.get_params())}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            self._estimator_type,
            TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(three_d_array=True, allow_nan=True),
        )

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = {k: v for k, v in self.get_params().items() if v != defaults[k].default}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in changed.items())})"
