why: A float has the fewest digits that name it, and an exponent from 1e21 on and below 1e-6.
requirements: [digest.document, canonical.float]
kind: document
document: [1e20, 1e21, 1.5e21, 1e-6, 1e-7, -1.25e-7, 0.1, 0.30000000000000004, 5e-324, 1.7976931348623157e308]
canonical: '[100000000000000000000.0,1e+21,1.5e+21,0.000001,1e-7,-1.25e-7,0.1,0.30000000000000004,5e-324,1.7976931348623157e+308]'
digest: sha256:777be6345a3a4592b434df69588870d099b44f6a4a296d09a31ddcc95288af60
