"""The experimental design of the paper, and the reported values that several modules use."""

from fairfs.metrics import PAPER_METRICS

NAIVE_BAYES = "GaussianNB"
LOGISTIC = "LogisticRegression"
TREE = "DecisionTreeClassifier"
MODEL_LABELS = {NAIVE_BAYES: "naive Bayes", LOGISTIC: "logistic regression", TREE: "decision tree"}
MODELS = tuple(MODEL_LABELS)

PARITY = "statistical_parity"
TREATMENT = "treatment_equality"
ACCURACY = "overall_accuracy_equality"
USE_ACCURACY = "conditional_use_accuracy_equality"

WEIGHTS = (0, 1, 2, 3, 4)
N_REPEATS = 100
N_STEPS = len(MODELS) * len(PAPER_METRICS) * (len(WEIGHTS) - 1)  # per dataset

# Claim 1: the mean unfairness on the Math dataset, at weights 0 and 4.
MATH_UNFAIRNESS = {NAIVE_BAYES: (0.217, 0.123), LOGISTIC: (0.215, 0.123), TREE: (0.158, 0.121)}
# Claim 6: the mean correlation of the significantly correlated series, and of the other series.
MEAN_SIGNIFICANT_CORRELATION = 0.545
MEAN_OTHER_CORRELATION = -0.081
