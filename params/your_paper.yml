# Compare fair feature selection with other methods on your own table, and save the tables and
# figures for a paper. Without `file`, the notebook uses scikit-learn's diabetes data.
# The first code cell of notebooks/your_paper.ipynb explains each parameter.
format: 1
notebooks:
  - notebook: your_paper
    parameters:
      # file: data/grades.csv
      target: progression
      sensitive: [sex]
      classifier: logistic_regression
      metric: statistical_parity
      weight: 1.0
