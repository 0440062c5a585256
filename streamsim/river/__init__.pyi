from .abba_forecaster import ABBAForecaster as ABBAForecaster
from .bag_of_patterns import BagOfPatterns as BagOfPatterns
from .bop_classifier import BagOfPatternsClassifier as BagOfPatternsClassifier
from .bop_clusterer import BagOfPatternsClusterer as BagOfPatternsClusterer
from .matrix_profile_detector import MatrixProfileDetector as MatrixProfileDetector
from .novelty_detector import NoveltyDetector as NoveltyDetector
from .pattern_drift import PatternDrift as PatternDrift
from .template_distances import TemplateDistances as TemplateDistances
