import { createElement } from "react";
import { createRoot } from "react-dom/client";
import App from "./COMPONENT";

createRoot(document.getElementById("root")).render(createElement(App));
