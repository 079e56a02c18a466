# Evaluates a package set the way Nixpkgs does: a fixed point under overlays, and the build plan of
# each package. Nothing is built or fetched.
{ size }:
let
  inherit (builtins) attrValues concatStringsSep foldl' genList hashString length listToAttrs;
  mod = a: b: a - a / b * b;
  nameOf = i: "pkg-${toString i}";
  fix = f: let self = f self; in self;
  extend = base: overlay: self: let super = base self; in super // overlay self super;
  overridable = f: args: f args // { override = more: overridable f (args // more); };

  mkPackage = { name, version, inputs, flags }: rec {
    inherit name version inputs flags;
    meta = {
      description = "The ${name} library, version ${version}";
      platforms = map (cpu: { inherit cpu; os = "linux"; }) [ "x86_64" "aarch64" "riscv64" ];
    };
    phases = listToAttrs (map (phase: {
      name = phase;
      value = { script = "run ${phase} ${concatStringsSep " " flags}"; after = map (p: p.name) inputs; };
    }) [ "unpack" "patch" "configure" "build" "check" "install" ]);
    hash = hashString "sha256" (builtins.toJSON { inherit name meta phases; inputs = map (p: p.hash) inputs; });
  };

  base = self: listToAttrs (genList (i: {
    name = nameOf i;
    value = overridable mkPackage {
      name = nameOf i;
      version = "${toString (mod i 7)}.${toString (mod i 31)}";
      inputs = if i == 0 then [ ] else genList (k: self.${nameOf (i / (k + 2))}) (1 + mod i 5);
      flags = genList (k: "--with-feature-${toString (mod (i + k) 97)}") (mod i 4);
    };
  }) size);

  withFlag = flag: self: super: builtins.mapAttrs (_: p: p.override { flags = p.flags ++ [ flag ]; }) super;
  digest = set: foldl' (sum: p: hashString "sha256" (sum + p.hash)) "" (attrValues set);
  packages = fix base;
  # A variant is garbage once it has been summed up. The plain set lives throughout.
  variant = flag: digest (fix (extend base (withFlag flag)));
in
[ (digest packages) ] ++ map variant [ "--static" "--debug" ] ++ [ (length (attrValues packages)) ]
