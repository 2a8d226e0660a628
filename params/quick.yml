# Every figure and table of the paper at small scale, with a few repeats and a sample of Adult.
format: 1
skip_missing_data: true  # skip a notebook if its dataset cannot be downloaded
notebooks:
  - notebook: 02_simulated
    parameters: {repeats: 10, seed: 0, other_draws: 4, draw_repeats: 5}
  - notebook: 03_student_performance
    datasets: [student_math]
    parameters: {repeats: 4, course: math}
  - notebook: 04_student_academics
    datasets: [student_academics]
    parameters: {repeats: 10}
  - notebook: 05_adult
    datasets: [adult]
    parameters: {repeats: 4, sample: 2000}
  - notebook: 06_rq1_unfairness
  - notebook: 07_rq2_features
  - notebook: 08_replication
    parameters: {download: true}
