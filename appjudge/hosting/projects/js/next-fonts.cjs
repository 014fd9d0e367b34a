// Next downloads Google's fonts as it builds. This answers for every one with a font that the machine has.

module.exports = new Proxy({}, { get: () => "@font-face { font-family: 'Stand-in'; src: local('Arial'); }" });
