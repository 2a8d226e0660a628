# Notebooks 09 to 16 at full scale. `make beyond` copies their tables to results/beyond/.
format: 1
notebooks:
  - notebook: 09_protocols
    datasets: [adult]
    parameters: {small: 300, small_draws: 60, large: 2000, large_draws: 20, judged: 10000, weights: [1, 2, 4]}
  - notebook: 10_scores
    datasets: [adult]
    parameters: {size: 1000, judged: 10000, n_draws: 10, most_features: 6}
  - notebook: 11_tuning
    datasets: [adult]
    parameters: {size: 1000, judged: 10000, n_draws: 20}
  - notebook: 12_healthcare
    parameters: {repeats: 30}
  - notebook: 13_proxies
    parameters: {size: 1000, judged: 10000, n_draws: 20, width: 200}
  - notebook: 14_rankings
    datasets: [adult]
    parameters: {size: 1000, judged: 10000, n_draws: 20, width: 200}
  - notebook: 15_shrinkage
    datasets: [adult]
    parameters: {size: 1500, judged: 10000, draws: 5}
  - notebook: 16_regression_and_scores
    datasets: [student_portuguese, adult]
    parameters: {repeats: 10, n_permutations: 200}
