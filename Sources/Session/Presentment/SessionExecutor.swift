import Dispatch

/// A serial queue for one session. Card I/O blocks, so it must stay off Swift's cooperative pool.
package final class SessionExecutor: SerialExecutor {
  package let queue = DispatchQueue(label: "seshell.session")

  package init() {}

  package func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    queue.async { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
  }

  package func checkIsolated() { dispatchPrecondition(condition: .onQueue(queue)) }
}
