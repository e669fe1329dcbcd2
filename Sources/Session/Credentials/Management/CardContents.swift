import ISO7816

/// What is on a card at one time, so that whatever is added later can be taken off again.
package struct CardContents: Sendable {
  package let applications: [AID]
  package let loadFiles: [AID]

  package init(applications: [AID], loadFiles: [AID]) {
    self.applications = applications
    self.loadFiles = loadFiles
  }
}
