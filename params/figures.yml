# Regenerate the tables and figures from the results in ./results. Nothing is fitted or downloaded.
format: 1
notebooks:
  - notebook: 06_rq1_unfairness
    parameters: {results_dir: results}
  - notebook: 07_rq2_features
    parameters: {results_dir: results}
  - notebook: 08_replication
    parameters: {results_dir: results, download: false}
