jobs-title = Jobs
jobs-running = { $count ->
    [one] { $count } job
   *[other] { $count } jobs
}
jobs-stop = Stop the job
jobs-ended = ended
jobs-exit = exit { $code }
jobs-open = Open port { $port } in the browser
