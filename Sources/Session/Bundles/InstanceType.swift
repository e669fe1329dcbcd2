/// An instance's place in a contactless group (GlobalPlatform Amendment C, 3.7).
public enum InstanceType: String, CaseIterable, Sendable {
  /// In no group.
  case standalone
  /// The head of a group.
  case headApplication
  /// A member of a group.
  case groupApplication
}
