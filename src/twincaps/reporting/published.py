"""Published accuracies on Omniglot's evaluation alphabets, in percent. None is our measurement.

"The chapter" is chapter 2 of Machine Vision Inspection Systems: Machine Learning-Based Approaches
(Wiley). Its n-way points come from its first author's public notebooks.
"""

VERIFICATION = {"koch": (94, 2), "sabour": (78, 5), "deepcaps1": (89, 3), "deepcaps2": (95, 2.5)}

N_WAY = {
    "convolutional": {5: 93.6, 11: 88.6, 19: 83.0, 21: 82.6, 29: 74.6, 39: 71.4},
    "capsule": {5: 94.6, 11: 85.8, 19: 78.4, 21: 80.4, 29: 77.0, 39: 71.6},
}
N_SHOT = {"capsule, 28 ways": {1: 78.0, 20: 90.0}}
MNIST = {"capsule": {1: 51.0, 20: 74.5}, "Koch et al.": {1: 70.3}}

# On Vinyals's split, with the raw frame at 28×28, by (ways, shots).
FEW_SHOT = {
    name: dict(zip([(5, 1), (5, 5), (20, 1), (20, 5)], figures, strict=True))
    for name, figures in {
        "Matching Networks (Vinyals et al. 2016)": (98.1, 98.9, 93.8, 98.5),
        "Prototypical Networks (Snell et al. 2017)": (98.8, 99.7, 96.0, 98.9),
        "Relation Networks (Sung et al. 2018)": (99.6, 99.8, 97.6, 99.1),
        "MAML (Finn et al. 2017)": (98.7, 99.9, 95.8, 98.9),
    }.items()
}
