# The paper's full experiment: 4 datasets x 3 classifiers x 6 metrics x 5 weights x 100 repeats.
format: 1
notebooks:
  - notebook: 02_simulated
    parameters: {repeats: 100, seed: 0, other_draws: 20, draw_repeats: 20}
  - notebook: 03_student_performance
    datasets: [student_math]
    parameters: {repeats: 100, course: math}
  - notebook: 04_student_academics
    datasets: [student_academics]
    parameters: {repeats: 100}
  - notebook: 05_adult
    datasets: [adult]
    parameters: {repeats: 100, sample: 0}
  - notebook: 06_rq1_unfairness
  - notebook: 07_rq2_features
  - notebook: 08_replication
    parameters: {download: true}
