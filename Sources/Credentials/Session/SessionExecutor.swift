import Dispatch

/// A serial queue for one session. Card I/O blocks, so it must stay off Swift's cooperative pool.
final class SessionExecutor: SerialExecutor {
  let queue = DispatchQueue(label: "seshell.session")

  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    queue.async { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
  }

  func checkIsolated() { dispatchPrecondition(condition: .onQueue(queue)) }
}
