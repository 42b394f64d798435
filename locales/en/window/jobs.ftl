jobs-title = Jobs
jobs-running = { $count ->
    [one] { $count } job
   *[other] { $count } jobs
}
jobs-stop = Stop the job
jobs-ended = ended
jobs-exit = exit { $code }
jobs-open = Open port { $port } in the browser
jobs-event-exited = Job { $job } ended with status { $code }:
jobs-event-ended = Job { $job } has ended:
