import { useEffect, useState } from "react";
import { Link } from "react-router-dom";

export default function Greeting() {
  const [greeting, setGreeting] = useState();
  useEffect(() => {
    fetch("/greeting")
      .then((response) => response.json())
      .then(setGreeting);
  }, []);
  return <Link to="/">{greeting?.text}</Link>;
}
