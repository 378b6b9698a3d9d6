scrutineer_data(web_assets DESTINATION web
  FILES error.html finding.html layout.html list.html login.html review.html style.css)
