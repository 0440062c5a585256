from .search import best_matches as best_matches
from .search import distance_profile as distance_profile
from .search import matrix_profile as matrix_profile
from .search import regimes as regimes
from .symbolic import dendrogram as dendrogram
from .symbolic import histogram as histogram
from .symbolic import reconstruction as reconstruction
from .symbolic import symbols as symbols
