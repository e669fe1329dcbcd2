// swift-tools-version: 6.2

import PackageDescription

func system(_ name: String, pkgConfig: String? = nil, apt: String...) -> Target {
  .systemLibrary(name: name, path: "Sources/System/\(name)", pkgConfig: pkgConfig, providers: [.apt(apt)])
}

func module(_ name: String, _ imports: [Target.Dependency]) -> Target {
  .target(name: name, dependencies: imports + ["Support"])
}

func tests(_ name: String, _ imports: [Target.Dependency]) -> Target {
  .testTarget(name: name + "Tests", dependencies: imports + ["TestSupport"])
}

// Modules are listed from the top down; each imports only from those after it (docs/architecture.md).
let targets: [Target] = [
  .executableTarget(name: "seshell", dependencies: ["Console", "Commands"]),
  .executableTarget(name: "HostCard", dependencies: ["SeshellKit"], path: "Examples/HostCard"),
  .executableTarget(name: "WebPayment", dependencies: ["SeshellKit"], path: "Examples/WebPayment"),
  module("Console", ["Commands", "Scripting", "CReadline"]),
  module(
    "Commands",
    ["Batch", "Payments", "Credentials", "VirtualElement", "Scripting", "PCSC", "VPCD", "Trace", "Decoding"]),
  module("SeshellKit", ["Credentials", "VirtualElement", "PCSC"]),
  module("Batch", ["Credentials", "Scripting", "Keystore", "ISO7816", "Cryptography", "Database"]),
  module("Payments", ["Credentials", "Scripting", "Keystore", "ISO7816", "Cryptography", "Database", "CQR"]),
  module("Credentials", ["Scripting", "GlobalPlatform", "Keystore", "CAPFile", "Trace", "VPCD", "Database"]),
  module("VirtualElement", ["JavaCardVM", "CAPFile", "ISO7816", "Cryptography", "Database"]),
  module("Scripting", ["Decoding", "Trace", "GlobalPlatform", "Keystore", "ISO7816", "Cryptography"]),
  module("Decoding", ["GlobalPlatform", "Trace", "ISO7816"]),
  module("GlobalPlatform", ["CAPFile", "ISO7816", "Cryptography"]),
  module("JavaCardVM", ["CAPFile", "ISO7816", "Cryptography"]),
  module("Keystore", ["PKCS11", "Cryptography", "Database"]),
  module("PKCS11", ["Cryptography", "CPKCS11"]),
  module("PCSC", ["ISO7816", "CPCSC"]),
  module("VPCD", ["ISO7816"]),
  module("Trace", ["ISO7816"]),
  module("CAPFile", ["ISO7816", "CZip"]),
  module("ISO7816", []),
  module("Cryptography", ["COpenSSL"]),
  module("Database", ["CSQLite"]),
  .target(name: "Support"),
  system("COpenSSL", pkgConfig: "libcrypto", apt: "libssl-dev"),
  system("CPCSC", pkgConfig: "libpcsclite", apt: "libpcsclite-dev"),
  system("CPKCS11", apt: "libp11-kit-dev"),
  system("CQR", apt: "libqrencode-dev", "libpng-dev"),
  system("CReadline", apt: "libreadline-dev"),
  system("CSQLite", pkgConfig: "sqlite3", apt: "libsqlite3-dev"),
  system("CZip", pkgConfig: "libzip", apt: "libzip-dev"),

  .target(
    name: "TestSupport", dependencies: ["JavaCardVM", "ISO7816", "Support"], path: "Tests/TestSupport"),
  .target(
    name: "FuzzTargets", dependencies: ["Batch", "Payments", "VirtualElement", "Decoding", "TestSupport"],
    path: "Tests/FuzzTargets"),
  tests("Fuzz", ["FuzzTargets"]),
  tests("Core", ["ISO7816", "Cryptography", "Database", "PCSC", "Trace", "VPCD"]),
  tests("Keystore", ["Keystore"]),
  tests("GlobalPlatform", ["GlobalPlatform"]),
  tests("Scripting", ["Scripting"]),
  tests("CAPFile", ["CAPFile", "Cryptography"]),
  tests("JavaCardVM", ["JavaCardVM"]),
  tests("VirtualElement", ["VirtualElement"]),
  tests("Batch", ["Batch"]),
  tests("Payments", ["Payments", "SeshellKit"]),
  tests("Credentials", ["SeshellKit"]),
]

// libFuzzer supplies this one's `main`, so it links only with the flags that Scripts/fuzz gives.
let fuzzer: [Target] =
  Context.environment["SESHELL_FUZZER"] == nil
  ? [] : [.executableTarget(name: "Fuzz", dependencies: ["FuzzTargets"], path: "Tests/Fuzz")]

let package = Package(
  name: "seshell",
  products: [
    .executable(name: "seshell", targets: ["seshell"]),
    .library(name: "SeshellKit", targets: ["SeshellKit"]),
  ],
  targets: targets + fuzzer,
  swiftLanguageModes: [.v6]
)
