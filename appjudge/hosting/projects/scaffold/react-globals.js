// A component that was written for a playground takes these for granted.

import React from "react";
import ReactDOM from "react-dom";

const hooks = Object.entries(React).filter(([name]) => /^use[A-Z]/.test(name));
Object.assign(globalThis, { React, ReactDOM }, Object.fromEntries(hooks));
