import CQR
import Platform
import Support

/// A QR code in byte mode, by libqrencode and libpng. Each is loaded on first use, so no other command pays for it.
package struct QRSymbol {
  /// The light margin that ISO/IEC 18004 asks for, in modules.
  private static let quietZone = 4
  private static let pixelsPerModule = 8

  /// Rows of modules, with the margin; true is dark.
  let rows: [[Bool]]

  /// It has the lowest level of error correction, at which even the longest payload fits 100 columns.
  package init(_ text: String) throws(SeshellError) {
    let library = try SharedLibrary("libqrencode.so.4", package: "libqrencode4")
    let encode: shim_QRcode_encodeData = try library.function("QRcode_encodeData")
    let release: shim_QRcode_free = try library.function("QRcode_free")
    guard let code = encode(Int32(clamping: text.utf8.count), Bytes(text.utf8), 0, QR_ECLEVEL_L) else {
      throw SeshellError(.internalError, "libqrencode cannot encode the payload: \(SystemError.last).")
    }
    defer { release(code) }
    let width = Int(code.pointee.width)
    let inside = 0..<width
    let whole = -Self.quietZone..<width + Self.quietZone
    rows = whole.map { y in
      whole.map { x in inside.contains(x) && inside.contains(y) && code.pointee.data[y * width + x] & 1 != 0 }
    }
  }

  /// Two rows of modules to a line. The light ones are drawn, as a terminal with light text needs.
  package var lines: [String] {
    stride(from: 0, to: rows.count, by: 2).map { y in
      let below = y + 1 < rows.count ? rows[y + 1] : rows[y].map { _ in false }
      return String(zip(rows[y], below).map(Self.block))
    }
  }

  private static func block(isUpperDark: Bool, isLowerDark: Bool) -> Character {
    switch (isUpperDark, isLowerDark) {
    case (true, true): " "
    case (true, false): "▄"
    case (false, true): "▀"
    case (false, false): "█"
    }
  }

  package func png() throws(SeshellError) -> Bytes {
    let write: shim_png_image_write_to_memory = try SharedLibrary("libpng16.so.16", package: "libpng16-16")
      .function("png_image_write_to_memory")
    var pixels = Bytes()
    for row in rows {
      let line = row.flatMap { isDark in Bytes(repeating: isDark ? 0x00 : 0xFF, count: Self.pixelsPerModule) }
      for _ in 0..<Self.pixelsPerModule { pixels += line }
    }
    var image = png_image()
    let side = png_uint_32(rows.count * Self.pixelsPerModule)
    image.version = png_uint_32(PNG_IMAGE_VERSION)
    image.format = png_uint_32(PNG_FORMAT_GRAY)
    image.width = side
    image.height = side
    // Runs of eight equal pixels always compress, so the file is smaller than the image.
    var file = Bytes(repeating: 0, count: pixels.count)
    var size = pixels.count
    guard write(&image, &file, &size, 0, pixels, 0, nil) != 0 else {
      throw SeshellError(.internalError, "libpng cannot encode the image.")
    }
    return Bytes(file.prefix(size))
  }
}
