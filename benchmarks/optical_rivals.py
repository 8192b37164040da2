"""The usual models for spectra and photos. Each gives, for every split, its predictions for the test rows.

Run as a command, it fills one file of the cache. It imports nothing of the product's but the backbone, so
MiniRocket can run in aeon's own environment.
"""

import sys

import numpy as np
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MAX_COMPONENTS = 15


def snv(spectra):
    return (spectra - spectra.mean(axis=1, keepdims=True)) / spectra.std(axis=1, keepdims=True)


def treatments(spectra, known):
    """With and without each scatter correction, and with and without each Savitzky-Golay derivative."""
    gains, offsets = np.polyfit(spectra[known].mean(axis=0), spectra.T, 1)
    window = 17 if spectra.shape[1] > 100 else 5
    for corrected in (spectra, snv(spectra), (spectra - offsets[:, None]) / gains[:, None]):
        yield corrected
        yield from (savgol_filter(corrected, window, 2, deriv=order) for order in (1, 2))


def pls_path(table, target, taught, asked):
    """(asked rows, components): the estimates with 1, 2, ... components."""
    fitted = PLSRegression(MAX_COMPONENTS, scale=False).fit(table[taught], target[taught])
    return (fitted.transform(table[asked]) * fitted.y_loadings_).cumsum(axis=1) + target[taught].mean()


def pls(data, tested):
    """The treatment and the number of components are chosen by ten folds of fruit."""
    target = data["label"]
    for test in tested:
        known = np.flatnonzero(~test)
        folds = GroupKFold(10, shuffle=True, random_state=0).split(known, groups=data["fruit"][known])
        folds = [(known[taught], known[asked]) for taught, asked in folds]
        tables = list(treatments(data["spectrum"], known))
        errors = [
            sum(
                np.square(pls_path(table, target, *fold) - target[fold[1], None]).sum(axis=0)
                for fold in folds
            )
            for table in tables
        ]
        best, count = np.unravel_index(np.argmin(errors), np.shape(errors))
        yield pls_path(tables[best], target, known, test)[:, count]


def minirocket(data, tested):
    """After SNV, with aeon's default transform and ridge."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    series = snv(data["spectrum"])[:, None].astype(np.float32)
    for seed, test in enumerate(tested):
        features = MiniRocket(random_state=seed).fit(series[~test]).transform(series).astype(np.float64)
        ridge = make_pipeline(StandardScaler(with_mean=False), RidgeClassifierCV(np.logspace(-3, 3, 10)))
        yield ridge.fit(features[~test], data["label"][~test]).predict(features[test])


def resnet18(data, tested):
    """Frozen, pooled and standardised. The ridge's penalty is chosen by five folds of fruit."""
    from ml.images.features import image_features

    features = image_features(list(data["photo"]), backbone="resnet18")
    for test in tested:
        ridge = make_pipeline(StandardScaler(), RidgeClassifier())
        search = GridSearchCV(ridge, {"ridgeclassifier__alpha": np.logspace(1, 5, 9)}, cv=GroupKFold(5))
        search.fit(features[~test], data["label"][~test], groups=data["fruit"][~test])
        yield search.predict(features[test])


RIVALS = {"PLS": pls, "MiniRocket": minirocket, "ResNet18": resnet18}

if __name__ == "__main__":
    rival, bundle, tested, out = sys.argv[1:]
    with np.load(bundle) as file:
        np.save(out, np.concatenate(list(RIVALS[rival](dict(file), np.load(tested)))))
