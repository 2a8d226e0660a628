# Run the paper's experiment on your table, and answer its two research questions from the results.
# Without `file`, the run uses the diabetes data. docs/experiment.md explains each parameter.
format: 1
notebooks:
  - notebook: your_experiment
    parameters:
      # file: data/grades.csv
      target: progression
      sensitive: [sex]
      # cut: {grade: [10]}  # turns a numeric target into classes
      # group: student_id   # an entity ID column, if one person can have several rows
      repeats: 10
      classifiers: [naive_bayes, logistic_regression, decision_tree]
      # regressors: [ridge, regression_tree]  # replaces `classifiers`, to predict a number
      # weights: [0, 1, 2, 3, 4]
      protocol: pooled
  - notebook: 06_rq1_unfairness
  - notebook: 07_rq2_features
