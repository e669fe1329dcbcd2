extension BundleDraft {
  /// Scripts that work with any applet as they stand. A line that starts with `#   ` is an example to uncomment.
  static let templates: KeyValuePairs<BundleScript, String> = [
    .exchangeKeys: """
    # Run by `exchange-keys`, to give the credential keys of its own. Delete this file if the applet has none.
    # Variables: credential, credential_name, instance.

    select ${instance}

    # To agree on a key by ECDH, if the applet answers the issuer's public key with its own:
    #   let issuer = issuer_key("issuer-ecdh")
    #   apdu 80460000 --data ${public(issuer)} --le 00
    #   let credential_key = ecdh(issuer, data, instance)
    #   export checkValue=${kcv(credential_key)}

    print "No keys were exchanged with ${credential_name}: exchange-keys.sesh is still the template."

    """,
    .personalize: """
    # Run by `personalize FIELD=VALUE...`, to write the holder's data.
    # Variables: credential, credential_name, instance, and each of the "fields" in bundle.json, such as
    # { "name": "holder", "type": "text", "maxBytes": 64 }

    select ${instance}

    # With the applet's own commands. Any status but 9000 stops the script, unless --expect allows it:
    #   apdu 00DA0101 --data ${utf8(holder)}

    # Or by STORE DATA, if the applet uses its security domain's secure channel:
    #   secure open
    #   store 0101 ${utf8(holder)} --last

    # To let terminals reach it at any time, and not only during `emulate`:
    #   contactless on

    print "Nothing was written to ${credential_name}: personalize.sesh is still the template."

    """,
    .authorize: """
    # Run by `emulate` and `wired --authorize` once the user has authenticated, and again when they end.
    # Variables: credential, credential_name, instance, and action, which is arm, detach, wired or disarm.

    select ${instance}

    # If the applet has commands that allow and forbid a transaction:
    #   if action == "disarm" { apdu 80520000 } else { apdu 80520100 }

    # The credential is hidden from terminals after disarm. To keep it reachable:
    #   if action == "disarm" { contactless on }

    """,
    .maintain: """
    # Run by `maintain`, and before a home first presents the credential, to check or renew what it holds.
    # Variables: credential, credential_name, instance, and the "fields" that have "script": "maintain".

    select ${instance}

    # To stop unless the applet is in the state that you expect:
    #   apdu 00CA0102 --le 00
    #   expect data == 0x01 else "${credential_name} is not personalized."

    """,
    .tap: """
    # Run by `tap`. It plays the terminal, over the contactless interface and with none of the card's keys.
    # Variables: prefix, the first of "contactlessPrefixes", and the "fields" that have "script": "tap".

    select ${prefix}

    # To read something and report it:
    #   apdu 00CA0101 --le 00
    #   export holder=${text(data)}

    print "Selected ${prefix} in the field."

    """,
  ]
}
