import { createApp } from "vue";
import App from "./COMPONENT";

createApp(App).mount("#app");
