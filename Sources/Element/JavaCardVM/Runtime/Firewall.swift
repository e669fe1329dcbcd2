// The applet firewall (Java Card runtime specification, 6.2.8).
extension VirtualMachine {
  /// Throws unless the running context may read and write the object's fields or elements.
  func checkAccess(to object: Handle) throws {
    guard object != 0 else { throw JavaException.nullPointer }
    let header = heap[object]
    if header.role == .globalArray { return }
    guard header.owner.context == owner.context,
      header.memory != .clearOnDeselect || activity.selected?.context == owner.context
    else { throw JavaException.security }
  }

  /// Throws unless the running context may invoke, throw or cast the object, through `type` if that is given.
  func checkUse(of object: Handle, as type: JavaClass?) throws {
    let header = heap[object]
    if header.role.passesFirewall { return }
    if type?.isShareableInterface == true, header.isInstance(of: API.shareable) { return }
    try checkAccess(to: object)
  }

  /// Returns the reference if it may be kept in a field or an array.
  func storable(_ object: Handle) throws -> Handle {
    let role = heap[object].role
    guard role != .temporaryEntryPoint, role != .globalArray else { throw JavaException.security }
    return object
  }

  /// Throws if a call to `server` would enter a context that is active on another channel and cannot share it.
  func checkNotBusy(_ server: Owner) throws {
    guard let applet = applet(server), let channel = activity.channel else { return }
    guard canSelect(applet, on: channel) else { throw JavaException.security }
  }
}
