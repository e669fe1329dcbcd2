import CAPFile
import ISO7816
import Support

extension Manifest {
  /// An instance that all credentials of a card use, such as the PPSE. It comes with the first and goes with the last.
  package struct SharedInstance: Sendable {
    package let module: AID
    package let aid: AID

    init(_ object: ManifestObject) throws(SeshellError) {
      try object.allow("module", "aid")
      func required(_ name: String) throws(SeshellError) -> AID {
        guard let bytes = try object.hex(name, sizes: 5...16) else {
          throw object.problem(name, "is missing")
        }
        return try AID(bytes)
      }
      module = try required("module")
      aid = try required("aid")
    }
  }
}
