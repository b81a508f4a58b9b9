# A fixed sample, the same for every model.
splits: [validation, test]
protocols: [verification, within, between, official]  # also: open_set, mnist, retrieval, episodes
baselines: [chance, pixels]  # also: hausdorff
views: [1]  # [1, 8] adds rows that average over the turns and mirrors
ways: 20
more_ways: []  # [5] adds 5 ways to the n-shot curve and to the table
max_ways: 40  # of the n-way curve
shots: 1  # of the n-shot curve
trials: 4000
images_per_class: 10
max_classes: 1000
seed: 0
# For the protocol `episodes`:
episodes: 600
queries: 15  # of each class
dirichlet: null  # 2 shares an episode's queries unevenly among its classes
classifiers: [couples]
